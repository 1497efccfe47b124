"""Train a CLIP4Clip teacher on captioned videos.

    accelerate launch recipes/train_teacher.py --teacher CLIP --videos DIR --captions FILE --out teacher

With no inputs it runs on the built-in sample.
"""

from clipglot.recipes.launch import launch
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


if __name__ == "__main__":
    launch(train_teacher, TeacherOptions, __doc__)
