"""Prints a workbook's cells as JSON, each as its type's letter and its value."""

import json
import sys

import openpyxl

sheet = openpyxl.load_workbook(sys.argv[1]).worksheets[0]
rows = [[(cell.data_type, cell.value) for cell in row] for row in sheet.iter_rows()]
json.dump(rows, sys.stdout, default=str)
