"""Where a pretrained model comes from, and which device and number type it runs on."""

from __future__ import annotations

import json
import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from graphlabel.errors import InputError, as_input_error, first_line
from graphlabel.extras import has_local

if TYPE_CHECKING:
    import torch

DTYPES = ("auto", "float32", "bfloat16", "float16")
_TOKENIZER_FILES = "tokenizer_config.json", "tokenizer.json"

Loaded = TypeVar("Loaded")

log = logging.getLogger(__name__)


def with_owner(model: str, owner: str) -> str:
    """Give a hub name in full, for a library that lets users leave its own name out."""
    return model if "/" in model or Path(model).is_dir() else f"{owner}/{model}"


def revision(model: str, option: str) -> str:
    """Give a string that changes when the model's weights do, without loading them.

    For a folder it is the size and time of each file. For a hub model it is the commit.
    """
    folder = Path(model)
    if folder.is_dir():
        paths = sorted([*folder.glob("*"), *folder.glob("[0-9]_*/*")])  # Modules have subfolders.
        stats = {str(path.relative_to(folder)): path.stat() for path in paths if path.is_file()}
        files = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()]
        return f"{folder.resolve()} {files}"
    return model_file(model, "config.json", option).parent.name


def model_config(model: str, option: str) -> dict[str, Any]:
    """Read a model's config.json without importing transformers."""
    try:
        return dict(json.loads(model_file(model, "config.json", option).read_bytes()))
    except (OSError, json.JSONDecodeError) as error:
        raise _unloadable(model, option, error) from error


def rough_weights(config: dict[str, Any]) -> int:
    """Estimate a transformer's number of weights from its depth and width; 0 if unknown."""
    config = config.get("text_config") or config

    def size(*names: str) -> int:
        return next((config[name] for name in names if isinstance(config.get(name), int)), 0)

    width, depth = size("hidden_size", "d_model"), size("num_hidden_layers", "num_layers")
    experts = size("num_local_experts", "num_experts", "n_routed_experts")
    in_experts = 3 * experts * width * size("moe_intermediate_size", "intermediate_size")
    return depth * max(12 * width**2, in_experts) * (1 + bool(config.get("is_encoder_decoder")))


def model_file(model: str, name: str, option: str) -> Path:
    """Give the path of one of a model's files, and download it if necessary.

    The download cache is tried first, so that a model once fetched needs no network. `option` is
    the command-line option that errors name.
    """
    if Path(model).is_dir():
        return Path(model, name)

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        file = try_to_load_from_cache(model, name)
        if not isinstance(file, str):
            file = hf_hub_download(model, name)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The model {model!r} is not a folder and could not be fetched from huggingface.co: "
            f"check the name given to {option} (as OWNER/NAME) if you gave one, your access and "
            "the network."
        ) from error
    return Path(file)


def hub_revision(model: str, found: str) -> str | None:
    """Give the `revision` argument that makes transformers load what `revision()` found."""
    return None if Path(model).is_dir() else found


def load(
    model: str,
    revision: str | None,
    option: str,
    loader: Callable[..., Loaded],
    needed: Sequence[str] = (),
) -> Loaded:
    """Call `loader(name, revision=...)`, on the model's folder in the download cache if it can be.

    The libraries ask the hub about any model that has a hub name, even with `local_files_only`. In
    a folder, they guess at the small files that a download left out. So the cache must have the
    answer for the tokenizer's files, and for any others that are `needed`.
    """
    from huggingface_hub import try_to_load_from_cache

    def is_settled(name: str) -> bool:
        return try_to_load_from_cache(model, name, revision=revision) is not None

    with _loading(model, option):
        if revision and all(map(is_settled, [*_TOKENIZER_FILES, *needed])):
            with suppress(OSError, ValueError, TypeError):  # Another file is missing.
                return loader(str(model_file(model, "config.json", option).parent), revision=None)
        return loader(model, revision=revision)


@contextmanager
def _loading(model: str, option: str) -> Iterator[None]:
    """Load a model without transformers' own chatter, and report a failure as bad input."""
    from transformers.utils import logging as chatter

    def keep(record: logging.LogRecord) -> bool:
        return "tied weights mapping" not in record.getMessage()  # Harmless, on every FLAN-T5.

    log.info("Loading %s; the first use downloads it.", model)
    previous = chatter.set_tqdm_hook(lambda bar, args, kw: bar(*args, **{**kw, "disable": True}))
    logging.getLogger("transformers.modeling_utils").addFilter(keep)
    try:
        yield
    except (OSError, ValueError) as error:
        raise _unloadable(model, option, error) from error
    finally:
        chatter.set_tqdm_hook(previous)
        logging.getLogger("transformers.modeling_utils").removeFilter(keep)


def explaining_failure(model: str, option: str, file: Path) -> AbstractContextManager[None]:
    """Turn whatever a damaged model file raises into one clear line."""
    return as_input_error(
        lambda error: (
            f"The model {model!r} could not be loaded ({first_line(error)}): delete "
            f"{file.resolve()}, so that it is fetched again, or name another with {option}."
        )
    )


def _unloadable(model: str, option: str, error: Exception) -> InputError:
    return InputError(
        f"The model {model!r} could not be loaded ({first_line(error)}): "
        f"name another with {option}."
    )


def has_gpu() -> bool:
    """Tell whether torch has a CUDA or ROCm card. It is imported only if a driver is installed."""
    has_driver = any(map(shutil.which, ("nvidia-smi", "rocm-smi")))
    return has_driver and has_local() and training_device().type == "cuda"


def best_device() -> torch.device:
    """Give the available accelerator of any kind, or else the CPU."""
    import torch

    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def training_device() -> torch.device:
    """Give the device for graph operators, which only CUDA and the CPU have all of."""
    import torch

    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def best_dtype(device: torch.device, wanted: str = "auto") -> torch.dtype:
    """Give the `wanted` number type, or for "auto", the faster of bfloat16 and float32.

    That is bfloat16 where the hardware has instructions for it; emulated, it is slower.
    """
    import torch

    if wanted != "auto":
        dtype: torch.dtype = getattr(torch, wanted)
        return dtype
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        flags = torch.cpu.get_capabilities() if device.type == "cpu" else {}
        native = any(flags.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native else torch.float32
