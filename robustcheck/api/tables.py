"""A network's results as CSV files and a picture."""

import os
from pathlib import Path
from typing import Any

from robustcheck.api.certify import certify
from robustcheck.api.load import load
from robustcheck.check.certificate import Certificate
from robustcheck.errors import InputError
from robustcheck.models.files import file_name, write_file
from robustcheck.models.networks.tntp import read_positions
from robustcheck.reporting import networks
from robustcheck.reporting.tables import to_csv


def tables(
    model: Any, folder: str | os.PathLike[str], *, positions: Any = None, **options: Any
) -> list[Path]:
    """Write links.csv, pairs.csv (most fragile first), network.png and certificate.json; return their paths.

    `model` is a network's result, or a network as `load` takes it with `options`. `positions` maps nodes
    to coordinates, or names a TNTP _node file.
    """
    from robustcheck.reporting.figures import roads

    folder = file_name(folder)
    if isinstance(positions, str | os.PathLike):
        positions = read_positions(positions)
    loaded = load(model, **options)
    if loaded.kind != "network":
        raise InputError("tables are written for nonatomic networks: a [network] model or a TNTP file")
    result = model if isinstance(model, Certificate) and model.model is loaded else certify(loaded)
    files: dict[str, str | bytes] = {
        "links.csv": to_csv(*networks.link_table(result)),
        "pairs.csv": to_csv(*networks.pair_table(result, networks.most_fragile(result))),
        "network.png": roads.picture(result, positions),
        "certificate.json": result.to_json(),
    }
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot make the folder: {error.strerror}") from None
    if taken := [name for name in files if Path(folder, name).is_dir()]:
        raise InputError(f"{Path(folder, taken[0])} is a folder; choose another place")
    for name, content in files.items():
        write_file(Path(folder, name), content)
    return [Path(folder, name) for name in files]
