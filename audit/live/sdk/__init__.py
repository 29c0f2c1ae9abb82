"""One agent class, and the seats that it plays from: over HTTP, headless and in exams."""
