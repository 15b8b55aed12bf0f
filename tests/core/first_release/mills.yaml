prompt: Which mills are there?
golden: mills.csv
