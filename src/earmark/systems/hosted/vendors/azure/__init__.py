"""Azure Speech, and OpenAI's models on Azure."""
