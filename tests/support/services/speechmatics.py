"""Speechmatics' batch jobs, after its OpenAPI description and its guides."""

import json
import math
import re

from aiohttp import web

from tests.support.services.base import Asked, Raw
from tests.support.services.jobs import CREATED, JobService, apart, read_parts, words_of

OPTIONS = (
    *("model", "domain", "output_locale", "additional_vocab", "diarization", "language_hints"),
    *("enable_entities", "punctuation_overrides", "speaker_diarization_config"),
)
ERRORS = {400: "Job rejected", 401: "Permission Denied", 403: "Forbidden", 404: "Job not found"}


class SpeechmaticsJobs(JobService):
    provider = "speechmatics"
    models = ("enhanced", "standard", "melia-1")
    key_variable, base_variable = "SPEECHMATICS_API_KEY", "SPEECHMATICS_BATCH_URL"
    prefix, lists = "/v2", ("/jobs",)

    def routes(self):
        return [
            web.post("/v2/jobs", self.submit),
            web.get("/v2/jobs", self.list_jobs),
            web.get("/v2/jobs/{id}", self.poll),
            web.get("/v2/jobs/{id}/transcript", self.transcript),
            web.delete("/v2/jobs/{id}", self.delete),
        ]

    def error(self, status, message):
        body = {"code": status, "error": ERRORS.get(status, "Job error"), "detail": message}
        return Raw(status, body)

    def no_credit(self):
        return self.error(403, "Entitlement check failed")

    async def submit(self, request):
        name, data, fields = await read_parts(request, "data_file")
        self.expect(fields, ["config"], [])
        order = json.loads(fields["config"])
        self.expect(order, ["type", "transcription_config"], ["language_identification_config"])
        config = order["transcription_config"]
        self.expect(config, ["language"], OPTIONS)
        model, language = config.get("model", "standard"), config["language"]
        if model not in self.models:
            raise self.error(400, f"model must be one of {', '.join(self.models)}")
        allowed = "multi" if model == "melia-1" else "auto|cmn|yue|[a-z]{2}(?<!zh|nb|nn)"
        if not re.fullmatch(allowed, language):
            raise self.error(400, f"The language {language} is not supported")
        terms = [term["content"] for term in config.get("additional_vocab", [])]
        if len(terms) > (0 if model == "melia-1" else 1000):
            raise self.error(400, "additional_vocab has too many entries")
        named = config.get("language_hints", [language])[0]
        asked = Asked(
            model,
            [self.hear(data or b"")],
            language=None if named in ("auto", "multi") else named,
            keywords=[term for term in terms if len(term.split()) <= 6],  # It drops the others.
            wire=order,
        )
        return web.json_response({"id": self.begin(asked, name).id}, status=201)

    def details(self, job):
        details = {"id": job.id, "created_at": CREATED, "data_name": job.name}
        if job.answer and job.answer.usage:
            details["duration"] = math.ceil(job.asked.seconds)
        return details

    def state(self, job):
        status = self.stage(job, "running", "done", "rejected")
        errors = [{"message": self.job_error, "timestamp": CREATED}]
        state = self.details(job) | {"status": status, "config": job.order}
        return state | ({"errors": errors} if status == "rejected" else {})

    async def poll(self, request):
        return web.json_response({"job": self.state(self.named(request))})

    async def list_jobs(self, request):
        if (limit := int(request.query.get("limit", 100))) > 100:
            return self.error(422, "limit must be at most 100").response()
        return web.json_response({"jobs": [*map(self.state, reversed(self.jobs.values()))][:limit]})

    async def transcript(self, request):
        job, results = self.named(request, unfinished=404), []
        config = job.order["transcription_config"]
        for text, start, end, number in words_of(job.answer):
            who = f"S{number + 1}" if config.get("diarization") == "speaker" else "UU"
            best = {"confidence": 0.9, "language": "en", "speaker": who}
            word, mark = apart(text)
            times = {"start_time": start, "end_time": end}
            results.append(times | {"type": "word", "alternatives": [best | {"content": word}]})
            if mark:
                results.append(
                    {"start_time": end, "end_time": end, "type": "punctuation"}
                    | {"attaches_to": "previous", "alternatives": [best | {"content": mark}]}
                )
        metadata = {"created_at": CREATED, "type": "transcription", "transcription_config": config}
        return web.json_response(
            {"format": "2.9", "job": self.details(job), "metadata": metadata, "results": results}
        )

    async def delete(self, request):
        job = self.named(request, unfinished=423)
        self.erase(job.id)
        return web.json_response({"job": self.state(job) | {"status": "deleted"}})
