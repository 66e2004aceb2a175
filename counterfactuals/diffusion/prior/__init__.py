"""A small diffusion model of morpho-skeletons, which fills in what a whole artery leaves free.

The denoiser draws an artery well once it is told its measures. Left to choose them, it draws nearly
the same healthy artery every time.
"""
