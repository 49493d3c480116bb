"""AssemblyAI's uploads and transcription jobs."""

import math
import re
import time
from types import MappingProxyType

from aiohttp import web

from tests.support.services.base import Asked, Raw, Service

OPTIONS = (
    *("language_code", "language_detection", "punctuate", "format_text", "disfluencies"),
    *("keyterms_prompt", "prompt", "temperature", "remove_audio_tags", "speaker_labels"),
)


class AssemblyAIJobs(Service):
    """`jobs` holds what is not deleted yet, and `polls` the times at which each was looked at.

    With `job_error`, every job ends in that error. While `stalled`, no job ends.
    """

    provider = "assemblyai"
    models = ("assemblyai-stt-3-7", "universal-2")
    key_variable, base_variable = "ASSEMBLYAI_API_KEY", "ASSEMBLYAI_BASE_URL"
    settings = MappingProxyType({"poll_seconds": 0.005})
    job_error = None
    stalled = False

    def routes(self):
        self.uploads, self.jobs, self.submitted = {}, {}, 0
        self.deleted, self.polls = {}, {}
        return [
            web.post("/v2/upload", self.upload),
            web.post("/v2/transcript", self.submit),
            web.get("/v2/transcript", self.list_jobs),
            web.get("/v2/transcript/{id}", self.poll),
            web.delete("/v2/transcript/{id}", self.delete),
        ]

    def presented_key(self, request):
        return request.headers.get("Authorization")

    def error(self, status, message):
        return Raw(status, {"error": message})

    def rate_limited(self):
        return self.error(403, "Too many requests")

    def no_credit(self):
        return self.error(400, "Your current account balance is negative. Please top up.")

    async def upload(self, request):
        data = await request.read()
        url = f"{self.host}/uploads/{len(self.uploads)}"
        self.uploads[url] = data
        return web.json_response({"upload_url": url})

    async def submit(self, request):
        body = await request.json()
        self.expect(body, ["audio_url", "speech_models"], OPTIONS)
        model, language = body["speech_models"][0], body.get("language_code")
        if model not in self.models:
            raise self.error(400, f'"speech_models" must be a list of: {", ".join(self.models)}')
        if language and not re.fullmatch("[a-z]{2}(?<!nb)|en_(us|uk|au)|de_ch", language):
            raise self.error(400, f"Invalid language_code: {language}")
        if language and body.get("language_detection"):
            raise self.error(400, "language_code cannot be used with language_detection")
        terms, most = body.get("keyterms_prompt", []), 200 if model == "universal-2" else 1000
        if len(terms) > most or any(len(term.split()) > 6 for term in terms):
            raise self.error(400, f"keyterms_prompt takes {most} phrases of at most 6 words")
        if len(" ".join(terms).split()) > 1000:
            raise self.error(400, "Each word of keyterms_prompt counts towards its limit of 1000")
        if model == "universal-2" and "temperature" in body:
            raise self.error(400, "temperature is not supported by universal-2")
        if body.get("speaker_labels") and body.get("punctuate") is False:
            raise self.error(400, "speaker_labels needs punctuate")
        self.submitted += 1
        job = {"id": f"job-{self.submitted}", "audio_url": body["audio_url"], "status": "queued"}
        self.jobs[job["id"]] = (job, *self.work(body, model, language))
        return web.json_response(job)

    def work(self, body, model, language):
        """When the job ends, and with what."""
        try:
            clips = [self.hear(self.uploads.get(body["audio_url"], b""), shortest=0.16)]
        except Raw as refusal:
            return 0, {"status": "error", **refusal.body}
        if self.job_error:
            return 0, {"status": "error", "error": self.job_error}
        terms = body.get("keyterms_prompt", [])
        asked = Asked(model, clips, language=language, keywords=terms, wire=body)
        answer = self.decide(asked)
        words = [
            {"text": text, "start": round(1000 * a), "end": round(1000 * b), "confidence": 0.9}
            | {"speaker": "ABCD"[speaker] if body.get("speaker_labels") else None}
            for text, a, b, speaker in answer.words
        ]
        return time.monotonic() + self.wait(asked, answer), {
            "status": "completed",
            "text": answer.text or None,
            "words": words,
            "audio_duration": math.ceil(asked.seconds) if answer.usage else None,
            "speech_model_used": answer.model or model,
        }

    def state(self, name):
        if name in self.deleted:
            return self.deleted[name]
        if name not in self.jobs:
            raise self.error(400, "Transcript lookup error, transcript id not found")
        job, ends, result = self.jobs[name]
        ended = time.monotonic() >= ends and not self.stalled
        return job | (result if ended else {"status": "processing"})

    async def poll(self, request):
        name, now = request.match_info["id"], time.monotonic()
        times = self.polls.setdefault(name, [])
        if len(times) >= 60 and (left := times[-60] + 60 - now) > 0:
            raise Raw(429, {"error": "Too many polls"}, {"Retry-After": str(math.ceil(left))})
        times.append(now)
        return web.json_response(self.state(name))

    async def list_jobs(self, request):
        limit = int(request.query.get("limit", 10))
        if limit > 200:
            raise self.error(400, "limit must be at most 200")
        names = [f"job-{number}" for number in range(self.submitted, 0, -1)][:limit]
        jobs = [
            {key: self.state(name)[key] for key in ("id", "audio_url", "status")}
            | {
                "created": "2026-12-25T00:00:00",
                "resource_url": f"{self.host}/v2/transcript/{name}",
            }
            for name in names
        ]
        page = {"limit": limit, "result_count": len(jobs), "current_url": str(request.url)}
        return web.json_response({"page_details": page, "transcripts": jobs})

    async def delete(self, request):
        job = self.state(request.match_info["id"])
        if job["status"] == "processing":
            raise self.error(400, "A transcript that is still processing cannot be deleted")
        return web.json_response(self.erase(job["id"]))

    def erase(self, name):
        """A deleted job still answers as a completed one."""
        erased = {"text": "Deleted by user.", "audio_url": "http://deleted_by_user"}
        self.deleted[name] = self.state(name) | erased
        self.jobs.pop(name, None)
        return self.deleted[name]
