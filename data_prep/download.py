"""Fetching the files of a pinned commit, each checked against its recorded SHA-256."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rich.progress import track

from data_prep.recipe import PinnedCorpus
from graph_ner.errors import GraphNerError
from graph_ner.utils.cache import get_cache_directory
from graph_ner.utils.terminal import create_console

GITHUB_RAW_URL = "https://raw.githubusercontent.com"
CHECKSUM_DIRECTORY = Path(__file__).parent / "checksums"
MAX_CONNECTIONS = 8
MAX_RETRIES = 2


def download_files(recipe: PinnedCorpus, mirror: str | None = None) -> Path:
    """Download a recipe's files into the cache. Cached files with a valid checksum are reused.

    Args:
        recipe: The corpus.
        mirror: A base URL to use instead of GitHub.

    Returns:
        The directory that holds the files.

    Raises:
        GraphNerError: A download fails, or its checksum does not match.
    """
    import pooch

    pooch.get_logger().setLevel("WARNING")
    url = mirror or f"{GITHUB_RAW_URL}/{recipe.repository}/{recipe.commit}"
    directory = get_cache_directory() / "downloads" / f"{recipe.name}-{recipe.commit[:12]}"
    store = pooch.create(directory, url.rstrip("/") + "/", retry_if_failed=MAX_RETRIES)
    store.load_registry(CHECKSUM_DIRECTORY / f"{recipe.name}.txt")
    # pooch checks for a directory and then creates it, which is a race between threads.
    for parent in {(directory / name).parent for name in store.registry}:
        parent.mkdir(parents=True, exist_ok=True)

    def fetch_file(name: str) -> None:
        advice = f"With a copy of {recipe.repository} at {recipe.commit}, use --source DIRECTORY"
        try:
            store.fetch(name)
        except (OSError, ValueError) as error:
            cause = "checksum mismatch" if "known hash" in str(error) else str(error)
            raise GraphNerError(f"cannot fetch {store.get_url(name)}: {cause}. {advice}") from None

    pool = ThreadPoolExecutor(MAX_CONNECTIONS)
    try:
        fetched, console = pool.map(fetch_file, store.registry), create_console(stderr=True)
        list(track(fetched, f"Fetching {recipe.name}", len(store.registry), console=console))
    finally:
        pool.shutdown(cancel_futures=True)
    return directory
