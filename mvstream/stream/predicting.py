"""`predict`, without the command line."""

from pathlib import Path

from mvstream.errors import BadInputError
from mvstream.explain.prediction import Prediction, predict
from mvstream.store.checkpoint import load
from mvstream.stream.arrivals import refuse_checkpoint_as_view
from mvstream.view import Refusal
from mvstream.views.options import ReadOptions
from mvstream.views.read import read_views
from mvstream.views.spec import parse_spec


def predict_file(
    path: Path, text: str, options: ReadOptions, like: int | None
) -> tuple[str, Prediction]:
    """The name of the one view that an argument stands for, and the labels of its rows."""
    checkpoint = load(path, kernels=False, samples=True)
    refuse_checkpoint_as_view(parse_spec(text))
    state, found = checkpoint.state, None
    for view in read_views(text, options, ids=state.ids):
        if isinstance(view, Refusal):
            raise view.error
        if found:
            raise BadInputError(
                f"{text}: holds several views, such as {found[0]} and {view.name}; give one"
            )
        found = view.name, predict(state, checkpoint.memory, view, like)
    if not found:
        raise BadInputError(f"{text}: holds no view; give one")
    return found
