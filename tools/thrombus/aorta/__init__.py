"""Thrombus in abdominal aortic aneurysms (Jung et al. 2023): from a whole CTA to a mask."""
