"""A stand-in for the `trtllm-serve` command."""

import click


class ChoiceWithAlias(click.Choice):
    pass


def address_options(command):
    return click.option("--host")(click.option("--port", type=int, default=8000)(command))


def launch_server(llm_args):
    llm_args.pop("build_config", None)


@click.command("serve")
@click.argument("model")
@address_options
@click.option("--backend", type=ChoiceWithAlias(["pytorch", "tensorrt"], {"trt": "tensorrt"}), default="pytorch")
@click.option("--max_batch_size", type=int)
@click.option("--tensor_parallel_size", "--tp_size", type=int, default=1)
@click.option("--trust_remote_code", is_flag=True)
@click.option("--telemetry/--no-telemetry", default=True)
@click.option("--config", "--extra_llm_api_options", "extra_llm_api_options")
@stability_option("--cluster_size", status="deprecated")
def serve(model, **options):
    load(options).pop("disagg_cluster", None)
