"""The parts of the pages: computed sentences, tables and figures, as blocks."""
