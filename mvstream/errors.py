"""The failures that a user can act on. A message is one line: the file, the cause, the remedy."""


class MvstreamError(Exception):
    """Base of every expected failure."""


class SettingsError(MvstreamError, ValueError):
    """An option or a setting is unknown or out of range."""


class BadInputError(MvstreamError, ValueError):
    """A view or a table cannot be used."""


class TooFewInstancesError(BadInputError):
    """The views so far tell fewer instances apart than there are clusters."""


class MissingFileError(MvstreamError):
    """An input or the checkpoint does not exist."""


class DamagedCheckpointError(MvstreamError):
    """The checkpoint is damaged, or of a newer format."""


class WriteError(MvstreamError):
    """A file cannot be written."""


class BusyError(MvstreamError):
    """Another process holds the checkpoint, or is still writing an input."""


class ClusterError(MvstreamError):
    """The Dask scheduler or its workers cannot be reached, or cannot do the work."""


class AlertWarning(UserWarning):
    """What the command line prints as an alert."""


class NotFittedError(MvstreamError, ValueError, AttributeError):
    """An estimator was asked for a result before it saw any view."""
