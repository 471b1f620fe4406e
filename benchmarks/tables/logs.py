def policies(): return ""
