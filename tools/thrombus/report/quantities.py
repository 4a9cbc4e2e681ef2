"""The measurements: one that could not be made, and how each is named for people."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Unmeasured:
    reason: str


type Measured = float | Unmeasured


@dataclass(frozen=True, slots=True)
class Quantity:
    title: str
    unit: str
    decimals: int = 1

    def spelt(self, value: float) -> str:
        """
        >>> QUANTITIES["volume_mm3"].spelt(168.2), QUANTITIES["volume_mm3"].spelt(52340)
        ('168 mm³', '52.3 mL')
        """
        if self.unit == "mm³" and abs(value) >= 1000:
            return f"{value / 1000:.1f} mL"
        return f"{value:.{self.decimals}f} {self.unit}".strip()


QUANTITIES = {
    "volume_mm3": Quantity("Thrombus volume", "mm³", 0),
    "density_hu": Quantity("Thrombus density", "HU"),
    "length_mm": Quantity("Length along the centreline", "mm"),
    "relative_density_ratio": Quantity("Density relative to the opposite artery", "", 2),
    "attenuation_increase_hu": Quantity("Attenuation increase on CTA", "HU"),
    "void_fraction_percent": Quantity("Void fraction", "%"),
    "ica_t_distance_mm": Quantity("Distance from the ICA terminus", "mm"),
    "lumen_volume_mm3": Quantity("Lumen volume", "mm³", 0),
    "sac_volume_mm3": Quantity("Sac volume", "mm³", 0),
    "max_diameter_mm": Quantity("Maximum diameter, across the centreline", "mm"),
    "max_diameter_level_mm": Quantity("Level of the maximum diameter (S)", "mm"),
    "axial_diameter_mm": Quantity("Maximum axial diameter", "mm"),
    "max_thickness_mm": Quantity("Maximum thrombus thickness", "mm"),
    "top_level_mm": Quantity("Top level of the volumes (S)", "mm"),
    "bottom_level_mm": Quantity("Bottom level of the volumes (S)", "mm"),
}
