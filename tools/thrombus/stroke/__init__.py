"""Clots in acute stroke (Mojtahedi et al. 2022): from an NCCT and a CTA to a mask."""
