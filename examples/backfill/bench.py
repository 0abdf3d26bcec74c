import json
import timeit

import service

seconds = min(timeit.repeat(service.handle, number=1, repeat=10))
print(json.dumps([{"name": "handle", "unit": "s", "value": seconds}]))
