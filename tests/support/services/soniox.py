"""Soniox's files and transcriptions, after the types of its SDK."""

import re

from aiohttp import web

from tests.support.services.base import Asked, Raw
from tests.support.services.jobs import CREATED, JobService, read_parts

MARK = "client_reference_id"
OPTIONS = (
    *("language_hints", "language_hints_strict", "context", MARK),
    *("enable_speaker_diarization", "enable_language_identification"),
)
TYPES = {400: "invalid_request", 401: "unauthenticated", 402: "organization_balance_exhausted"}


class SonioxJobs(JobService):
    """`files` holds the uploads that are not deleted yet."""

    provider = "soniox"
    models = ("stt-async-v6", "stt-async-v5")
    key_variable, base_variable = "SONIOX_API_KEY", "SONIOX_API_BASE"
    prefix, lists = "/v1", ("/files", "/transcriptions")

    def routes(self):
        return [
            web.post("/v1/files", self.upload),
            web.get("/v1/files", self.list_files),
            web.delete("/v1/files/{id}", self.delete_file),
            web.post("/v1/transcriptions", self.submit),
            web.get("/v1/transcriptions", self.list_jobs),
            web.get("/v1/transcriptions/{id}", self.poll),
            web.get("/v1/transcriptions/{id}/transcript", self.transcript),
            web.delete("/v1/transcriptions/{id}", self.delete),
        ]

    def error(self, status, message):
        body = {"status_code": status, "error_type": TYPES.get(status, "error"), "message": message}
        return Raw(status, body | {"validation_errors": [], "request_id": "request-1"})

    def no_credit(self):
        return self.error(402, "Organization balance exhausted.")

    async def upload(self, request):
        name, data, fields = await read_parts(request, "file")
        self.expect(fields, [], [MARK])
        file = {"id": f"file-{len(self.uploads) + 1}", "filename": name, "size": len(data)}
        self.uploads[file["id"]] = data
        self.files[file["id"]] = file | {"created_at": CREATED, MARK: fields.get(MARK)}
        return web.json_response(self.files[file["id"]], status=201)

    async def list_files(self, _):
        return web.json_response({"files": list(self.files.values()), "next_page_cursor": None})

    async def delete_file(self, request):
        if not self.files.pop(request.match_info["id"], None):
            raise self.error(404, "File not found")
        return web.Response(status=204)

    async def submit(self, request):
        order = await request.json()
        self.expect(order, ["model", "file_id"], OPTIONS)
        if order["model"] not in self.models:
            raise self.error(400, "Invalid model specified.")
        if order["file_id"] not in self.files:
            raise self.error(400, "Invalid file_id.")
        hints = order.get("language_hints", [])
        if not all(re.fullmatch("[a-z]{2}", hint) for hint in hints):
            raise self.error(400, "Invalid language hint.")
        asked = Asked(
            order["model"],
            [self.hear(self.uploads[order["file_id"]])],
            language=next(iter(hints), None),
            keywords=order.get("context", {}).get("terms", []),
            wire=order,
        )
        job = self.begin(asked, self.files[order["file_id"]]["filename"])
        return web.json_response(self.state(job) | {"status": "queued"}, status=201)

    def state(self, job):
        status, answer = self.stage(job, "processing", "completed", "error"), job.answer
        return {
            "id": job.id,
            "status": status,
            "created_at": CREATED,
            "model": (answer and answer.model) or job.asked.model,
            "file_id": job.order["file_id"],
            "filename": job.name,
            "enable_speaker_diarization": job.order.get("enable_speaker_diarization", False),
            "enable_language_identification": False,
            "audio_duration_ms": round(1000 * job.asked.seconds)
            if answer and answer.usage
            else None,
            "error_message": self.job_error if status == "error" else None,
            MARK: job.order.get(MARK),
        }

    async def poll(self, request):
        return web.json_response(self.state(self.named(request)))

    async def list_jobs(self, _):
        jobs = [self.state(job) for job in self.jobs.values()]
        return web.json_response({"transcriptions": jobs, "next_page_cursor": None})

    async def transcript(self, request):
        job, tokens = self.named(request, unfinished=409), []
        for text, start, end, number in job.answer.words:
            who = str(number + 1) if job.order.get("enable_speaker_diarization") else None
            first, middle, last = (round(1000 * time) for time in (start, (start + end) / 2, end))
            pieces = (" " * bool(tokens) + text[:2], first, middle), (text[2:], middle, last)
            tokens += [
                {"text": piece, "start_ms": a, "end_ms": b, "confidence": 0.9, "speaker": who}
                for piece, a, b in pieces
            ]
        return web.json_response({"id": job.id, "text": job.answer.text, "tokens": tokens})

    async def delete(self, request):
        self.erase(self.named(request, unfinished=409).id)
        return web.Response(status=204)
