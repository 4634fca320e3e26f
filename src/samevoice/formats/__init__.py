"""Other people's file formats: lists of inputs, tables, trial lists, RTTM, subtitles and transcripts."""
