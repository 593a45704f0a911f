from hivekit.lab.running.progress import ProgressBar

Gauge = ProgressBar
