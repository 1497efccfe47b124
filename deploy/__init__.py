"""Getting students and adapters to where they are used."""
