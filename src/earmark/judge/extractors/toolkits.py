"""Classifiers that only their makers' packages load: emotion2vec on FunASR, and SpeechBrain's.

Both packages run what a model's configuration says, so neither is chosen by looking at the files.
The user asks for one with `funasr:` or `speechbrain:`, and our defaults are fixed at a commit.
"""

import logging
import threading
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from earmark import extras, hub
from earmark.audio.clip import Samples
from earmark.errors import InputError
from earmark.judge.extractors.classifier import AudioClassifier, Scores
from earmark.systems import cores

EXTRA = "blueprint"
_loading = threading.Lock()


def installed() -> bool:
    """Whether both packages are here. One alone may have come with another program."""
    return all(find_spec(package) for package in TOOLKITS)


class Toolkit(AudioClassifier):
    """`model` is a folder, or a name on the hub that may end in `@REVISION`.

    With `whole`, a clip of any length is classified in one piece.
    """

    provider: str
    module: str
    patterns: tuple[str, ...]
    needed: tuple[str, ...]

    @abstractmethod
    def _build(self, package: Any, torch: Any, folder: Path) -> Scores:
        """Load the model in `folder`."""

    def identity(self) -> Mapping[str, Any]:
        model = hub.content_digest(self._folder, self.patterns) if self._folder else self._model
        return {
            "provider": self.provider,
            "field": self._field,
            "model": model,
            "whole": self._whole,
        }

    def load(self) -> None:
        # Holding every core also keeps calls apart, which FunASR's shared settings need.
        self.threads = cores.available()
        with _alone():
            torch = extras.require("torch", EXTRA, self.name)
            package = extras.require(self.module, EXTRA, self.name)
        name, _, revision = self._model.partition("@")
        folder = self._folder or hub.model_folder(name, self.patterns, revision or None)
        for file in self.needed:
            if not (folder / file).is_file():
                raise InputError(f"{self._model} has no {file}.")
        with _alone():
            self._scores = self._build(package, torch, folder.resolve())

    def _lacks(self, parameter: str) -> InputError:
        """The error for a missing weight, which both packages would silently leave random."""
        return InputError(f"{self._model} has no weights that fit {parameter}.")


class FunAsr(Toolkit):
    """emotion2vec and its kin, which give a probability for each label."""

    provider = module = "funasr"
    needed = ("config.yaml", "model.pt", "tokens.txt")
    patterns = (*needed, "configuration.json")

    def _build(self, package: Any, torch: Any, folder: Path) -> Scores:
        model = package.AutoModel(
            model=str(folder),
            hub="hf",
            device="cpu",
            ncpu=self.threads,
            trust_remote_code=False,
            disable_update=True,
            disable_pbar=True,
        )
        if getattr(model.model, "proj", None) is None:
            raise InputError(f"{self._model} is no emotion2vec classifier.")
        self._check_weights(model.model, torch, folder / "model.pt")

        def scores(samples: Samples) -> dict[str, float]:
            (found,) = model.generate(samples.copy(), extract_embedding=False)
            # The labels are in two languages, as in 生气/angry.
            labels = (x.rpartition("/")[2].replace("<unk>", "unknown") for x in found["labels"])
            return dict(zip(labels, found["scores"], strict=True))

        return scores

    def _check_weights(self, network: Any, torch: Any, file: Path) -> None:
        saved = torch.load(file, map_location="cpu")
        for wrapper in ("state_dict", "model_state_dict", "model"):
            saved = saved.get(wrapper, saved)
        for name, weight in network.named_parameters():
            # The file may put a prefix on a name. The decoder serves only in training.
            alike = (value.to(weight.dtype) for key, value in saved.items() if key.endswith(name))
            if ".decoder." not in name and not any(torch.equal(x, weight) for x in alike):
                raise self._lacks(name)


class SpeechBrain(Toolkit):
    """An `EncoderClassifier`. ECAPA's scores are cosine similarities, and are kept as they are."""

    provider = "speechbrain"
    module = "speechbrain.inference.classifiers"
    needed = ("hyperparams.yaml",)
    patterns = (*needed, "*.ckpt", "*.txt")

    @property
    def meaning(self) -> str:
        return (
            f"a classifier's score for each {self._field}. The highest is the likeliest, but they "
            "are not probabilities. They say nothing of a language that the labels do not fit."
        )

    def _build(self, package: Any, torch: Any, folder: Path) -> Scores:
        model = package.EncoderClassifier.from_hparams(
            str(folder),
            # The file names its own place on the hub, from where the weights would be fetched.
            overrides={"pretrained_path": str(folder)},
            overrides_must_match=False,
            run_opts={"device": "cpu"},
        )
        self._check_weights(model, torch)
        self._rate = int(getattr(model.hparams, "sample_rate", self._rate))
        encoder = model.hparams.label_encoder
        encoder.ignore_len()  # It would only warn. A wrong number of labels is an error below.
        labels = [str(label) for _, label in sorted(encoder.ind2lab.items())]

        def scores(samples: Samples) -> dict[str, float]:
            with torch.inference_mode():
                found = model.mods.classifier(model.encode_batch(torch.tensor(samples)))
            if found.numel() != len(labels):
                raise InputError("it does not give one score for each of its labels.")
            return dict(zip(labels, found.flatten().tolist(), strict=True))

        return scores

    def _check_weights(self, model: Any, torch: Any) -> None:
        pretrainer, loaded = model.hparams.pretrainer, set[int]()
        for name, part in pretrainer.loadables.items():
            if isinstance(part, torch.nn.Module) and (weights := dict(part.named_parameters())):
                saved = torch.load(pretrainer.paths[name], map_location="cpu")
                loaded.update(id(weight) for key, weight in weights.items() if key in saved)
        for name, weight in model.mods.named_parameters():
            if id(weight) not in loaded:
                raise self._lacks(name)


TOOLKITS: dict[str, type[Toolkit]] = {kind.provider: kind for kind in (FunAsr, SpeechBrain)}


@contextmanager
def _alone() -> Iterator[None]:
    """Load one package at a time, and keep it from configuring the root logger.

    FunASR imports all that it can and hides what fails. It also calls `logging.basicConfig`, after
    which each hosted request would print a line. That call does nothing while the root logger has a
    handler.
    """
    with _loading:
        handler = logging.NullHandler() if logging.root.handlers else logging.StreamHandler()
        logging.root.addHandler(handler)
        try:
            yield
        finally:
            logging.root.removeHandler(handler)
