"""Rev AI's asynchronous jobs, after its SDK and its guides."""

import json
import re

from aiohttp import web

from tests.support.services.base import Asked, Raw
from tests.support.services.jobs import CREATED, JobService, apart, read_parts, words_of

OPTIONS = (
    *("transcriber", "metadata", "language", "custom_vocabularies", "skip_diarization"),
    *("skip_punctuation", "remove_disfluencies", "remove_atmospherics", "speakers_count"),
)
JSON = "application/vnd.rev.transcript.v1.0+json"


class RevAIJobs(JobService):
    provider = "revai"
    models = ("machine", "low_cost", "fusion")
    key_variable, base_variable = "REVAI_ACCESS_TOKEN", "REVAI_BASE_URL"
    lists = ("/jobs",)

    def routes(self):
        return [
            web.post("/speechtotext/v1/jobs", self.submit),
            web.get("/speechtotext/v1/jobs", self.list_jobs),
            web.get("/speechtotext/v1/jobs/{id}", self.poll),
            web.get("/speechtotext/v1/jobs/{id}/transcript", self.transcript),
            web.delete("/speechtotext/v1/jobs/{id}", self.delete),
        ]

    def error(self, status, message):
        body = {"title": message, "status": status}
        if status == 400:
            body |= {"title": "Your request didn't validate", "parameters": {"options": [message]}}
        return Raw(status, body, {"Content-Type": "application/problem+json"})

    def no_credit(self):
        return self.error(402, "You do not have enough credits")

    async def submit(self, request):
        name, data, fields = await read_parts(request, "media")
        order = json.loads(fields.get("options", "{}"))
        self.expect(order, [], OPTIONS)
        if (model := order.get("transcriber", "machine")) not in self.models:
            raise self.error(400, f"The transcriber {model} is not a model")
        if not re.fullmatch("[a-z]{2,3}", language := order.get("language", "en")):
            raise self.error(400, f"The language {language} is not supported")
        terms = [term for one in order.get("custom_vocabularies", []) for term in one["phrases"]]
        if len(terms) > (6000 if language == "en" else 1000):
            raise self.error(400, "There are too many phrases")
        for term in terms:
            words, foreign = term.split(), language == "en" and not term.isascii()
            if foreign or re.search(r"\d", term) or len(words) > 12 or max(map(len, words)) > 34:
                raise self.error(400, f"The phrase {term} is not valid")
        clips = [self.hear(data or b"")]
        asked = Asked(model, clips, language=order.get("language"), keywords=terms, wire=order)
        return web.json_response(self.state(self.begin(asked, name)) | {"status": "in_progress"})

    def state(self, job):
        status = self.stage(job, "in_progress", "transcribed", "failed")
        state = {"id": job.id, "created_on": CREATED, "name": job.name, "status": status}
        state |= {"transcriber": job.asked.model, "metadata": job.order.get("metadata")}
        if status == "failed":
            return state | {"failure": self.job_error, "failure_detail": "It went wrong"}
        timed = status == "transcribed" and job.answer.usage
        return state | ({"duration_seconds": job.asked.seconds} if timed else {})

    async def poll(self, request):
        return web.json_response(self.state(self.named(request)))

    async def list_jobs(self, request):
        limit = int(request.query.get("limit", 100))
        return web.json_response([*map(self.state, reversed(self.jobs.values()))][:limit])

    async def transcript(self, request):
        job, monologues = self.named(request, unfinished=409), []
        if request.headers.get("Accept") != JSON:
            raise self.error(406, "The transcript is not available in that format")
        for text, start, end, number in words_of(job.answer):
            who = 0 if job.order.get("skip_diarization") else number
            if monologues and monologues[-1]["speaker"] == who:
                monologues[-1]["elements"].append({"type": "punct", "value": " "})
            else:
                monologues.append({"speaker": who, "elements": []})
            word, mark = apart(text)
            monologues[-1]["elements"] += [
                {"type": "text", "value": word, "ts": start, "end_ts": end, "confidence": 0.9},
                *[{"type": "punct", "value": mark}] * bool(mark),
            ]
        return web.json_response({"monologues": monologues}, content_type=JSON)

    async def delete(self, request):
        self.erase(self.named(request, unfinished=409).id)
        return web.Response(status=204)
