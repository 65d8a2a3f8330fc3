"""Run one peer, and print its figures and seconds as a line of JSON.

peer.py classify {vlfeat-ifv,dino-probe,siglip-probe} SET
peer.py name SET                                       SigLIP, from the names of the classes
peer.py retrieve {sift,dense,dino} SET QUERIES TRUTH   VLAD, then its best 20 verified
peer.py sequence SET QUERIES TRUTH                     SeqSLAM
peer.py planes SET | poses SET | overlaps FOLDER       SIFT and MAGSAC
"""

import json
import sys
import time

from peers.places import retrieve, sequence
from peers.scenes import classify, name
from peers.two_views import overlaps, planes, poses

JOBS = {job.__name__: job for job in (classify, name, retrieve, sequence, planes, poses, overlaps)}

if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    start = time.perf_counter()
    figures = JOBS[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(figures | {"seconds": time.perf_counter() - start}))
