"""Reading the text of DOCX files."""
