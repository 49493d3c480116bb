"""Gladia's uploads and jobs for recorded audio, after the types of its SDK."""

import re

from aiohttp import web

from tests.support.services.base import Asked, Raw
from tests.support.services.jobs import CREATED, JobService, read_parts

OPTIONS = (
    *("model", "language_config", "custom_vocabulary", "custom_vocabulary_config"),
    *("diarization", "diarization_config", "custom_metadata", "punctuation_enhanced"),
)


class GladiaJobs(JobService):
    """`job_error` is a status. The addresses in its replies are on `result_host`."""

    provider = "gladia"
    models = ("solaria-1", "solaria-3", "solaria-fusion")
    key_variable, base_variable = "GLADIA_API_KEY", "GLADIA_API_URL"
    lists = ("/pre-recorded",)
    result_host = None

    def routes(self):
        return [
            web.post("/v2/upload", self.upload),
            web.post("/v2/pre-recorded", self.submit),
            web.get("/v2/pre-recorded", self.list_jobs),
            web.get("/v2/pre-recorded/{id}", self.poll),
            web.delete("/v2/pre-recorded/{id}", self.delete),
        ]

    def presented_key(self, request):
        return request.headers.get("x-gladia-key")

    def error(self, status, message):
        body = {"statusCode": status, "timestamp": CREATED, "request_id": "G-1", "message": message}
        if status == 400:
            body |= {"message": "Invalid parameter(s).", "validation_errors": [message]}
        return Raw(status, body)

    def no_credit(self):
        return self.error(402, "Payment required")

    async def upload(self, request):
        name, data, _ = await read_parts(request, "audio")
        audio, number = self.hear(data or b""), str(len(self.uploads))
        url = f"{self.result_host or self.host}/file/{number}"
        self.uploads[url] = data
        about = {"id": number, "filename": name, "extension": "wav", "size": len(data)}
        about |= {"audio_duration": audio.seconds, "number_of_channels": 1}
        return web.json_response({"audio_url": url, "audio_metadata": about})

    async def submit(self, request):
        order = await request.json()
        self.expect(order, ["audio_url"], OPTIONS)
        if (model := order.get("model", "solaria-1")) not in self.models:
            raise self.error(400, f"model must be one of: {', '.join(self.models)}")
        languages = order.get("language_config", {}).get("languages", [])
        if not all(re.fullmatch("[a-z]{2}(?<!nb|jv)|haw", code) for code in languages):
            raise self.error(400, "language_config.languages has an unknown language")
        terms = order.get("custom_vocabulary_config", {}).get("vocabulary", [])
        asked = Asked(
            model,
            [self.hear(self.uploads.get(order["audio_url"], b""))],
            language=next(iter(languages), None),
            keywords=terms if order.get("custom_vocabulary") else [],
            wire=order,
        )
        job = self.begin(asked)
        url = f"{self.result_host or self.host}/v2/pre-recorded/{job.id}"
        return web.json_response({"id": job.id, "result_url": url}, status=201)

    def state(self, job):
        status = self.stage(job, "processing", "done", "error")
        return {
            "id": job.id,
            "request_id": "G-1",
            "version": 2,
            "kind": "pre-recorded",
            "status": status,
            "created_at": CREATED,
            "custom_metadata": job.order.get("custom_metadata"),
            "error_code": self.job_error if status == "error" else None,
            "file": {"id": "file", "source": job.order["audio_url"]},
            "request_params": {k: v for k, v in job.order.items() if k != "custom_metadata"},
            "result": self.result(job) if status == "done" else None,
        }

    def result(self, job):
        utterances = []
        for turn, words in job.answer.turns:
            rows = [
                {"word": " " * bool(n) + text, "start": start, "end": end, "confidence": 0.9}
                for n, (text, start, end, _) in enumerate(words)
            ]
            utterances.append(
                {"text": turn.text, "start": turn.start, "end": turn.end, "words": rows}
                | {"confidence": 0.9, "channel": 0, "language": "en"}
                | ({"speaker": turn.speaker} if job.order.get("diarization") else {})
            )
        seconds = job.asked.seconds * job.answer.usage
        metadata = {"audio_duration": seconds, "billing_time": seconds, "transcription_time": 1}
        text = {"full_transcript": job.answer.text, "languages": ["en"], "utterances": utterances}
        return {"metadata": metadata | {"number_of_distinct_channels": 1}, "transcription": text}

    async def poll(self, request):
        return web.json_response(self.state(self.named(request)))

    async def list_jobs(self, request):
        wanted = {
            name[len("custom_metadata[") : -1]: value
            for name, value in request.query.items()
            if name.startswith("custom_metadata[")
        }
        items = [
            self.state(job)
            for job in self.jobs.values()
            if wanted.items() <= job.order.get("custom_metadata", {}).items()
        ]
        page = str(request.url)
        return web.json_response(
            {"first": page, "current": page, "next": None, "items": items[:20]}
        )

    async def delete(self, request):
        self.erase(self.named(request, unfinished=403).id)
        return web.Response(status=202)
