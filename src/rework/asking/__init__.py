"""How a person is asked: the words of a session, a dialogue, and its drivers. It sees no metric."""
