"""OpenAI's endpoints, and the services that copy them."""
