"""Train a CLIP4Clip teacher on captioned videos.

    accelerate launch recipes/train_teacher.py --teacher CLIP --videos DIR --captions FILE --out teacher

With no inputs it runs on the built-in sample.
"""

from clipglot.core.clock import command_start
from clipglot.core.console import run_command
from clipglot.core.options import parse_options
from clipglot.video.train_options import TeacherOptions


def train_teacher(options: TeacherOptions, started: float | None = None) -> int:
    from clipglot.core.run import Run
    from clipglot.video.teacher_training import HeadTraining, VideoTraining

    run = Run(options, started)
    job = (
        HeadTraining(options, run, options.frame_vectors)
        if options.frame_vectors
        else VideoTraining(options, run)
    )
    run.produce(job.workspace, job.train, job.save)
    return run.status()


def main() -> int:
    options = parse_options(TeacherOptions, __doc__)
    if not (options.teacher or options.videos or options.frame_vectors or options.captions):
        from clipglot.recipes.sample.stages import Sample

        options = parse_options(TeacherOptions, __doc__, defaults=Sample().teacher_options())
    return train_teacher(options, command_start())


if __name__ == "__main__":
    run_command(main)
