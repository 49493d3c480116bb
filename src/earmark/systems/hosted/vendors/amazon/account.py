"""URLs signed by botocore, with whichever AWS credentials it finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from earmark.extras import require
from earmark.systems.base import StopError
from earmark.systems.hosted.bases.sign_in import CloudService
from earmark.systems.hosted.transport.endpoint import region_of

_VALID_SECONDS = 300


@dataclass(eq=False, repr=False, kw_only=True)
class AWSAccount(CloudService):
    key_variables = ("AWS_ACCESS_KEY_ID",)
    library = "botocore"

    region: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        self.region = region_of("AWS_REGION", "AWS_DEFAULT_REGION", given=self.region)
        super().__post_init__()

    def headers(self, key: str) -> Mapping[str, str]:
        return {}

    def signs_in(self) -> bool:
        """Keys in variables need the library too, since they are never sent as they are."""
        return bool(self._key()) or super().signs_in()

    async def open(self) -> None:
        if self.api_key_env:
            raise StopError("Amazon takes no `api_key_env`. Choose an account with AWS_PROFILE.")
        require("botocore", "amazon", "Amazon Transcribe")
        await super().open()

    def find_credentials(self) -> None:
        from botocore.exceptions import NoCredentialsError
        from botocore.session import get_session

        self._account = get_session().get_credentials()
        if self._account is None:
            raise NoCredentialsError

    def renew(self) -> Mapping[str, str]:
        from botocore.credentials import Credentials

        found = self._account.get_frozen_credentials()
        keys = [key and key.strip() for key in (found.access_key, found.secret_key, found.token)]
        self.learn(*keys)
        self._keys = Credentials(*keys)
        return {}

    async def signed(self, service: str, path: str, query: str) -> str:
        """The query with its signature, which is a secret."""
        from botocore.auth import SigV4QueryAuth
        from botocore.awsrequest import AWSRequest

        if not self.signs_in():
            return query
        request = AWSRequest("GET", f"{self.endpoint.url}{path}?{query}")
        signer = SigV4QueryAuth(self._keys, service, self.region or "us-east-1", _VALID_SECONDS)
        await self.in_library(lambda: signer.add_auth(request))
        return urlsplit(str(request.url)).query
