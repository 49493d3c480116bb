"""What Azure's services share: a resource's key, or else a token from Microsoft Entra."""

from collections.abc import Mapping

from earmark.extras import require
from earmark.systems.hosted.base import NOWHERE
from earmark.systems.hosted.bases.sign_in import CloudService

_SCOPE = "https://cognitiveservices.azure.com/.default"


class AzureResource(CloudService):
    default_base = NOWHERE
    own_hosts = (
        r".+\.((cognitiveservices|openai|services\.ai)\.azure|api\.cognitive\.microsoft)\.com"
    )
    library = "azure.identity"

    def find_credentials(self) -> None:
        identity = require("azure.identity", "azure", "Signing in to Azure")
        self._token = identity.get_bearer_token_provider(identity.DefaultAzureCredential(), _SCOPE)

    def renew(self) -> Mapping[str, str]:
        self.learn(token := self._token())
        return {"Authorization": f"Bearer {token}"}
