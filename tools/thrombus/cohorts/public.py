"""The two public labelled sets."""

from pathlib import Path

from thrombus.cohorts.listing import Listing
from thrombus.scan.labels import load_label


def list_isles(source: Path) -> Listing:
    """Only the derived CTA is on the NCCT's grid, and `lesion-msk` is the infarct, not the clot."""
    listing = Listing("ISLES'24")
    for ncct in _here_or_one_below(source, "raw_data/sub-*/ses-*1/*_ncct.nii.gz"):
        name = ncct.parents[1].name
        derived = ncct.parents[3] / "derivatives" / name
        cta, label = (
            next(derived.glob(f"ses-*1/*_space-ncct_{end}.nii.gz"), None) for end in ("cta", "lvo-msk")
        )
        # Every patient of this set has an occlusion, so an empty mask is a missing one and not a negative.
        if cta and label and load_label(label).array.any():
            listing.rows.append({"case": name, "ncct": ncct, "cta": cta, "label": label})
        else:
            flaw = "clot mask is empty" if cta and label else "CTA or clot mask is missing"
            listing.notes.append(f"{name} is left out: its {flaw}.")
    if listing.notes:
        listing.notes.append(
            f"{len(listing.notes)} of {len(listing.notes) + len(listing.rows)} cases are left out."
        )
    return listing


def list_aaa_set(source: Path) -> Listing:
    """Siriapisith et al. 2022. Its ids repeat across the splits, for different volumes."""
    listing = Listing("the public AAA set")
    for folder, split in (("AAA_Train", "train"), ("AAA_Test", "test")):
        for cta in _here_or_one_below(source, f"{folder}/*_CE.nrrd"):
            name = cta.name.removesuffix("_CE.nrrd")
            label = cta.with_name(f"{name}_gt-label.nrrd")
            listing.rows.append({"case": f"{split}_{name}", "cta": cta, "label": label, "split": split})
    return listing


def _here_or_one_below(source: Path, pattern: str) -> list[Path]:
    """Unpacking a download often adds a folder."""
    return sorted([*source.glob(pattern), *source.glob(f"*/{pattern}")])
