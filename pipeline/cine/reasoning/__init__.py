"""Glass-box reasoning: the decision protocol, the narrative, its audit, and the optional LLM."""
