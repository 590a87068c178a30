extends: tract
operators: {If: false, Scan: false}
