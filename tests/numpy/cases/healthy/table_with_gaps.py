"""No fault: a file has gaps, and the program shows them as dashes."""
import io

import numpy as np

readings = np.loadtxt(io.StringIO("1.5 nan 3 -4"))
sizes = np.abs(readings * 1.8)
print("wide" if (sizes > 1e6).any() else "narrow")
print(*("-" if gap else "x" for gap in np.isnan(sizes)))
