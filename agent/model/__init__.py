"""The adapter for language models: any endpoint that speaks OpenAI's protocol."""
