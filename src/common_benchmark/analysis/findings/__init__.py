"""What should change a reader's mind: about the data, a candidate's predictions, or the study's past."""
