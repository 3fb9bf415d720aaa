"""The page's routes. They contain no logic of their own."""

from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, FastAPI, Header, HTTPException, Request
from fastapi.responses import FileResponse, JSONResponse

from activegp.project.labelling import class_editing
from activegp.project.labelling.desk import Card, ConflictError, Desk, RowFilter
from activegp.project.labelling.row_details import read_other_cells
from activegp.web.downloads import Format, Kind, download

_STATIC = Path(__file__).with_name("static")
# Not from `mimetypes`: Windows' registry may map .js to text/plain, which browsers refuse to run.
_CONTENT_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_FOUND = 20  # rows that a search shows

type Tab = Annotated[str, Header(alias="X-Tab", max_length=64)]
type Number = Annotated[int, Body(embed=True, ge=0, le=10**9)]
type Words = Annotated[str, Body(embed=True, max_length=1000)]
type Label = Annotated[str | None, Body(embed=True, max_length=1000)]
type Filter = Annotated[RowFilter, Body(embed=True)]
type Flag = Annotated[bool, Body(embed=True)]


def create_app(folder: Path, desk: Desk, related: Callable[[str, int], list[int]]) -> FastAPI:
    app = FastAPI(openapi_url=None)
    static_files = {path.name: path for path in _STATIC.iterdir() if path.suffix in _CONTENT_TYPES}

    @app.exception_handler(ValueError)
    @app.exception_handler(OSError)
    def explain(request: Request, error: Exception) -> JSONResponse:
        status = HTTPStatus.CONFLICT if isinstance(error, ConflictError) else HTTPStatus.BAD_REQUEST
        status = HTTPStatus.SERVICE_UNAVAILABLE if isinstance(error, OSError) else status
        return JSONResponse({"error": str(error)}, status)

    @app.get("/")
    def page() -> FileResponse:
        return get_static_file("index.html")

    @app.get("/static/{name}")
    def get_static_file(name: str) -> FileResponse:
        if (path := static_files.get(name)) is None:
            raise HTTPException(HTTPStatus.NOT_FOUND)
        return FileResponse(path, media_type=_CONTENT_TYPES[path.suffix])

    @app.post("/api/overview")
    def overview(tab: Tab) -> dict[str, Any]:
        return desk.overview(tab)

    @app.post("/api/next")
    def next_row(tab: Tab, leave: Flag = False) -> Card | None:
        return desk.next(tab, leave=leave)

    @app.post("/api/open")
    def open_row(tab: Tab, row: Number) -> Card | None:
        return desk.open(tab, row)

    @app.post("/api/label")
    def label(
        tab: Tab, row: Number, answers: Number, label: Words, new: Flag = False
    ) -> Card | None:
        return desk.answer(tab, row, answers, label, new=new)

    @app.post("/api/skip")
    def skip(tab: Tab, row: Number, answers: Number) -> Card | None:
        return desk.answer(tab, row, answers, None)

    @app.post("/api/undo")
    def undo(tab: Tab) -> dict[str, Any]:
        return desk.undo(tab)

    @app.post("/api/expire-lease")
    def expire_lease(tab: Tab) -> None:
        desk.expire_lease(tab)

    @app.post("/api/cells")
    def get_other_cells(row: Number) -> list[tuple[str, str]]:
        with desk.lock_project() as project:
            return read_other_cells(project, row)

    @app.post("/api/add-class")
    def add_class(tab: Tab, name: Words) -> None:
        desk.add_class(tab, name)

    @app.post("/api/rename-class")
    def rename_class(name: Words, target: Words) -> None:
        with desk.lock_project() as project:
            class_editing.rename_class(project, name, target)

    @app.post("/api/merge-class")
    def merge_class(name: Words, target: Words) -> None:
        with desk.lock_project() as project:
            class_editing.merge_class(project, name, target)

    @app.post("/api/remove-class")
    def remove_class(name: Words) -> None:
        with desk.lock_project() as project:
            project.remove_class(name)

    @app.post("/api/earlier")
    def earlier(count: Number, label: Label = None, row_filter: Filter = "all") -> list[Card]:
        return desk.earlier(label, count, row_filter)

    @app.post("/api/search")
    def search(query: Words) -> list[Card]:
        return desk.search(query, _FOUND)

    @app.post("/api/related")
    def search_by_meaning(query: Words) -> list[Card]:
        return desk.listed(related(query, _FOUND), _FOUND)

    @app.post("/api/download/{kind}.{format}")
    def file(kind: Kind, format: Format) -> FileResponse:
        return download(folder, kind, format)

    return app
