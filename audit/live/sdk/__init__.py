"""One agent class, and the clients that it plays through: over HTTP, headless and in exams."""
