"""MLflow as a view of the ledger. The mirror only reads runs, and nothing reads the mirror back."""

from audit.mirror.background import mirroring
from audit.mirror.destination import runs_folder_of

__all__ = ["mirroring", "runs_folder_of"]
