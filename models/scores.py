"""Precision, recall and their kin."""


def rates(right: float, found: float, true: float) -> dict[str, float]:
    """From how much was found, how much is true, and how much of what was found is right."""
    figures = {
        "precision": (right, found), "recall": (right, true), "f1": (2 * right, found + true),
        "iou": (right, found + true - right),
    }  # fmt: skip
    return {name: round(float(part / whole), 4) if whole else 0.0 for name, (part, whole) in figures.items()}
