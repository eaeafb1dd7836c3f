"""Loading a run's networks, with the same vectors and encoder as in training."""

from graph_ner.config import ComputeOptions, Config
from graph_ner.errors import GraphNerError
from graph_ner.models.compute import resolve_compute_options
from graph_ner.models.model import Model
from graph_ner.models.parser import Parser
from graph_ner.registry import is_custom_model
from graph_ner.runs.networks import load_network
from graph_ner.runs.run_directory import Run
from graph_ner.vectors import Vectors, load_vectors


def authorize_model(run: Run, saved: str, requested: str | None) -> str:
    """Return the model to build. A run may be untrusted, so its class needs explicit consent.

    Args:
        run: The run, for messages.
        saved: The model that it names.
        requested: The value of `--model`, if any.
    """
    if not is_custom_model(saved):
        if requested not in (None, saved):
            raise GraphNerError(f"{run.directory} is a {saved} model, not {requested}")
        return saved
    if requested is None:
        raise GraphNerError(
            f"{run.directory} was trained with the class {saved}, and loading it would run that "
            f"code. If you trust it, say so: --model {saved} (in Python, model={saved!r})"
        )
    return requested


def load_run_vectors(run: Run, location: str | None = None) -> Vectors | None:
    """Load the vectors of `run`, from `location` if given, and verify their fingerprint."""
    if "vectors" not in run.metadata.fingerprints:
        return None
    name = location or str(run.config.vectors)
    try:
        vectors = load_vectors(name)
    except GraphNerError as error:
        raise GraphNerError(
            f"{run.directory} needs the vectors that it was trained with. {error}\n"
            "If they have moved, give their location: --vectors PATH"
        ) from None
    if vectors is None or vectors.fingerprint != run.metadata.fingerprints["vectors"]:
        raise GraphNerError(
            f"{name} differs from the vectors that {run.directory} was trained with "
            f"({run.config.vectors}). Name the same file or version: --vectors PATH"
        )
    return vectors


def load_parser(run: Run, vectors: Vectors | None, config: Config) -> Parser:
    """Load the separate parser of `run`, with its `vectors` and the hardware of `config`."""
    parser = load_network(
        run.parser, vectors, config.model_dump(include=set(ComputeOptions.model_fields))
    )
    assert isinstance(parser, Parser)
    return parser


def load_model(
    run: Run,
    vectors: Vectors | None,
    compute: ComputeOptions,
    model: str | None,
    encoder: str | None,
) -> Model:
    """Load the entity model of `run`, and verify its encoder's fingerprint.

    Args:
        run: The run.
        vectors: The result of `load_run_vectors`.
        compute: The hardware options.
        model: The value of `--model`; see `authorize_model`.
        encoder: The new location of the encoder, if it has moved.
    """
    saved = run.config
    # The network's own file has no directories, and the class that it names is never imported.
    options = compute.model_dump() | {"model": authorize_model(run, saved.model, model)}
    options["encoder"] = saved.encoder and (encoder or saved.encoder)
    is_same_encoder = encoder in (None, saved.encoder)
    options["encoder_revision"] = saved.encoder_revision if is_same_encoder else None
    config = resolve_compute_options(saved.replace(**options), training=False)
    network = load_network(run.model, vectors, config.model_dump(include=set(options)))
    for token_encoder in network.token_encoders:
        if token_encoder.encoder_fingerprint != run.metadata.fingerprints.get("encoder"):
            raise GraphNerError(
                f"{config.encoder} differs from the encoder that {run.directory} was trained with. "
                "Name a directory that has the same version: --encoder DIRECTORY"
            )
    return network
