"""Every constant of the method. benchmarks/scenes.py builds the conversations on which they are chosen."""

from typing import NamedTuple


class SegmentingSettings(NamedTuple):
    """From the detector's frames to segments."""

    hop_seconds: float = 7
    """Between the network's ten-second windows. Five takes 40% longer for a third of a point of DER."""
    speech: tuple[float, float] = (0.6, 0.33)
    """The chance that is surely speech, and the lower one that counts where it adjoins sure speech."""
    overlap: tuple[float, float] = (0.5, 0.27)
    """The same for a second voice, of which the network hears too little in real meetings."""
    pause_dip: float = 0.9
    """A pause is where the chance of speech falls to this share of that around it, and the level by..."""
    pause_decibels: float = 30
    silence_decibels: float = 55
    """A fall in level that is a pause whatever the network says."""
    longest_pause_seconds: float = 1
    """The network hears longer ones by itself."""
    smoothing_seconds: float = 0.08
    shortest_run_seconds: float = 0.12
    """Of speech, overlap or a pause."""
    change: float = 0.25
    """The share of the voices that must differ across a frame for a cut."""
    change_reach_seconds: float = 0.2
    decibels_per_change: float = 200
    """Where a long segment is cut, level only breaks ties."""
    segment_seconds: tuple[float, float] = (0.4, 3.5)
    """The shortest that a cut may leave, and the longest that is left whole."""
    link_reach_seconds: float = 3
    """The gap over which a link between two segments fades to 1/e."""
    shortest_clip_seconds: float = 0.3
    """A shorter segment is embedded with some of its surroundings."""
    checked_seconds: float = 1
    """The speech check may overrule the detector from this length on. It misses shorter words."""
    bridged_seconds: float = 0.25
    """A turn goes on through a gap this long."""


class SeparatingSettings(NamedTuple):
    """Telling whether two channels hold different people."""

    frame_seconds: float = 0.05
    hold_frames: int = 5
    """A channel's level is the highest of so many frames, which bridges syllables and a line's short echo."""
    loud_decibels: float = 15
    """A channel is loud within this much of its peak, provided that it is this much above its floor."""
    alone_share: float = 0.2
    """Of the time when one channel is loud, the other is taken to be silent for at least this share."""
    least_separation_decibels: float = 15
    """With more crosstalk, muting it would mute the quieter of two people who speak at once."""
    margin: float = 0.35
    """A channel has a sound of its own if it rises above the crosstalk by this share of the separation."""
    correlation: float = 0.8
    """Of a sound that is mixed into both channels."""
    centred_share: float = 0.05
    """With more of such sound, the pair is a wide stereo mix, and someone could be heard twice."""


class ClusteringSettings(NamedTuple):
    """The model of likeness.py and mixture.py. Likeness is 0 for strangers and 1 for one voice."""

    seed_seconds: float = 0.4
    """Shorter segments shape no cluster, and are placed afterwards."""
    saturation_seconds: float = 9
    """The most that one segment can be worth, since its mood and its room do not average out."""
    least_clarity: float = 0.3
    noise_seconds: float = 0.8
    """The usual length of a segment whose vector is half noise."""
    noise_prior_segments: float = 2
    """How many segments that usual value counts as."""
    neighbours: tuple[int, int] = (5, 10)
    """On each side in time: those whose likest is taken to be the same person's, and those that show strangers."""
    strangers: float = 0.1
    """The usual cosine of two people's voices."""
    common_share: float = 0.6
    """Where vectors have less noise than usual, this share of the lack is put down to something that all have."""
    most_strangers: float = 0.8
    strangers_quantile: float = 0.15
    """Among neighbours' cosines, one that is strangers' if there are any..."""
    strangers_trust: float = 0.85
    """...and how far it moves the usual value before there are clusters."""
    strangers_prior_speakers: float = 3.5
    """How many speakers the usual value counts as once there are."""
    cohesion_prior_seconds: float = 11
    """How much of a cluster's speech the recording's noise counts as."""
    same_speaker: float = 0.62
    """The likeness from which two clusters are one person."""
    first_margin: float = 0.08
    """How much more the first agglomeration asks, which knows less."""
    doubt: float = 0.17
    """What a standard error adds to likeness: little speech makes a new person only if it is clearly unlike."""
    imbalance: float = 0.04
    """What the logarithm of two clusters' ratio of sizes adds: the more someone says, the more odd moments."""
    degradation: float = 0.3
    """One voice's cosine with itself falls with this power of the ratio of the two clarities."""
    same_channel: float = 0.3
    """What a separated channel's last two clusters gain in likeness, since it seldom holds two people."""
    small_cluster: tuple[float, float, float] = (0.5, 0.1, 6)
    """A cluster is dissolved below min(a + b sqrt(all speech), c) seconds: longer recordings hold more laughs."""
    link_weight: float = 0.24
    """What the detector's hearing one voice in two segments adds, in likeness at no noise."""
    link_neutral: tuple[float, float] = (0.5, 0.35)
    """How alike it hears them when it cannot tell, for a segment of one voice and of two."""
    link_prior_seconds: float = 0.5
    size_weight: float = 0.065
    """Of the logarithm of a cluster's seconds, which is its prior."""
    own_discount: float = 0.9
    """How much of a segment is left out of its own cluster when they are compared. All would empty a lone one's."""
    unheard: tuple[float, float] = (1, 0.02)
    """Overlap with the only speaker shows a second one if it lasts these seconds plus this share of all speech."""


class FollowingSettings(NamedTuple):
    """Diarizing a stream."""

    step_seconds: float = 0.5
    look_ahead_seconds: float = 1
    """How much later sound is heard before a moment is settled."""
    new_speaker_seconds: float = 1.2
    """The shortest segment that can show a new person."""
    segments_each: int = 16
    """That are remembered of each speaker."""
    segments: int = 640
    """That are remembered in all. Beyond it, whoever has said least is forgotten."""
    renaming_growth: float = 1.5
    """A speaker is looked up in the library again when their speech has grown by this factor."""


SEGMENTING = SegmentingSettings()
SEPARATING = SeparatingSettings()
CLUSTERING = ClusteringSettings()
FOLLOWING = FollowingSettings()
