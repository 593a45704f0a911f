from hivekit.lab.questions import Seen as Seen
