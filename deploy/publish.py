"""A student or an adapter to the Hugging Face Hub, in one commit."""

import dataclasses
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import httpx, validate_repo_id

from clipglot.adapters.stored import Adapter, read_adapter, require_fit
from clipglot.core.errors import InputError
from clipglot.core.storage import read_manifest
from clipglot.deploy.bundle import Bundle, student_bundle, write_shareable
from clipglot.deploy.card import adapter_card, student_card


def publish(
    folder: Path, repo_id: str, *, public: bool = False, base_model: str | None = None, dry_run: bool = False
) -> None:
    if not (manifest := read_manifest(folder, "student", "adapter")):
        raise InputError(f"{folder} holds no finished student or adapter.")
    _require_repo_id(repo_id)
    if not (dry_run or huggingface_hub.get_token()):
        raise InputError("There is no Hugging Face token. Run `hf auth login`, or set HF_TOKEN.")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if manifest["kind"] == "adapter":
            adapter = _with_hub_student(read_adapter(folder), repo_id, base_model, dry_run)
            bundle, card = write_shareable(adapter, scratch), adapter_card(folder, repo_id, adapter)
        else:
            _identity(str(folder))  # what does not load is not published
            bundle, card = student_bundle(folder, scratch), student_card(folder, repo_id, manifest)
        bundle["README.md"] = scratch / "README.md"
        bundle["README.md"].write_text(card, encoding="utf-8")
        if dry_run:
            print(f"{card}\nWould upload to the {'public' if public else 'private'} repo {repo_id}:")
            return print(
                "\n".join(f"{path.stat().st_size:>12,}  {name}" for name, path in sorted(bundle.items()))
            )
        with _hub_faults(repo_id):
            revision = _upload(bundle, repo_id, public)
    print(f"Published. Load it as {repo_id}, or this very version as {repo_id}@{revision}")


def _require_repo_id(name: str) -> None:
    try:
        validate_repo_id(name)
    except HFValidationError as error:
        raise InputError(str(error)) from error
    if "/" not in name:
        raise InputError(f"Give {name} with its owner: OWNER/{name}.")


def _identity(model: str) -> str:
    from clipglot.core.models.load import load_encoder

    return load_encoder(model).weights_hash


def _with_hub_student(adapter: Adapter, repo_id: str, base_model: str | None, dry_run: bool) -> Adapter:
    if not base_model:
        if Path(adapter.base_model).is_absolute():
            student = f"{repo_id.split('/')[0]}/student"
            raise InputError(
                f"The student of {adapter.name} is only on this machine, so nobody could use the adapter. Run "
                f"`clipglot publish {shlex.quote(adapter.base_model)} {student}` first, "
                f"then this command with --base-model {student}."
            )
        return adapter
    _require_repo_id(base_model.partition("@")[0])
    if Path(base_model).exists():
        raise InputError(f"--base-model {base_model} is a folder here. Give the student's name on the Hub.")
    if not dry_run:
        require_fit(adapter, base_model, _identity(base_model))
    return dataclasses.replace(adapter, facts=adapter.facts | {"base_model": base_model})


def _upload(bundle: Bundle, repo_id: str, public: bool) -> str:
    hub = huggingface_hub.HfApi()
    hub.create_repo(repo_id, private=not public, exist_ok=True)  # which leaves an existing repo as it is
    private = hub.model_info(repo_id).private
    if not (private or public):
        raise InputError(
            f"{repo_id} exists and is public. Add --public to write to it, or choose another name."
        )
    if private and public:
        raise InputError(
            f"{repo_id} exists and is private. Drop --public, or change its visibility on the Hub."
        )
    files = [huggingface_hub.CommitOperationAdd(name, path) for name, path in bundle.items()]
    return hub.create_commit(repo_id, files, commit_message="Publish with clipglot").oid


@contextmanager
def _hub_faults(repo_id: str) -> Iterator[None]:
    try:
        yield
    except HfHubHTTPError as error:
        causes = {
            401: "the Hub does not accept the token. Run `hf auth login`",
            403: "the token has no permission to write there",
        }
        cause = causes.get(error.response.status_code, f"the Hub answered {error.response.status_code}")
        raise InputError(
            f"Cannot publish to {repo_id}: {cause}. {error.server_message or ''}".strip()
        ) from error
    except httpx.TransportError as error:
        raise InputError(
            f"The connection to the Hub failed ({error}). A commit is whole or absent: run the command again."
        ) from error
