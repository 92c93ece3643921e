"""What each stage reads, as fingerprints for DVC to compare.

They follow from the settings, the user's files and the code alone, and never from an earlier run. So DVC
finds a stage in its run cache, or in a colleague's, exactly when that run read the same.
"""

from pathlib import Path

from tabchameleon.study.devices import device_clues
from tabchameleon.study.profile import COMPUTING, Profile, stage_units
from tabchameleon.study.provenance import digest, fingerprint, library_fingerprint

NO_PART_IN_RESULTS = ("cli", "pipeline", "tracking")
NO_PART_IN_FETCHING = (
    *NO_PART_IN_RESULTS,
    *("analysis", "report", "reporting.py", "methods", "transfer", "fused", "learners", "models"),
)
"""Names of the library's folders and files. Listing what is left out errs towards running again."""


def stage_inputs(profile: Profile, root: Path, dropped: list[str]) -> dict[str, dict[str, str]]:
    """Besides other stages' outputs. Only digests, since DVC shares them and a path may be private."""
    files = [fingerprint(root / path) for path in profile.files()]
    everything = {
        "settings": profile.model_dump(mode="json"),
        "library": library_fingerprint(without=NO_PART_IN_RESULTS),
    }
    reads: dict[str, dict[str, object]] = {
        "download": {
            "settings": profile.fetch_settings(),
            "files": files,
            "library": library_fingerprint(without=NO_PART_IN_FETCHING),
            "devices": None if profile.wanted_device == "cpu" else [profile.wanted_device, device_clues()],
        },
        "analyse": dict(everything),
    }
    outline = profile.outline()
    if outline is not None:
        profile.check_focus(outline.cells)
    for stage in COMPUTING:
        reads[stage] = {"dropped": dropped}
        if outline is None:
            reads[stage] |= everything | {"files": files}
        elif stage == "meta_train":
            reads[stage]["cells"] = [vars(cell) | {"unit": cell.unit.key} for cell in outline.cells]
        else:
            # A key covers the settings and the version of a unit, and of all that it needs.
            reads[stage]["units"] = sorted(unit.key for unit in stage_units(outline, stage))
    return {stage: {name: digest(value) for name, value in parts.items()} for stage, parts in reads.items()}
