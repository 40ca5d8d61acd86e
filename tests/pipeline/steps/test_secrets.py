SECRET = "it's-hunter2"


def test_a_value_from_the_environment_is_in_no_report_and_no_error(project):
    project.pipeline(
        """
        params: {salt: "${env.SALT}", column: range}
        steps:
          hashed:
            sql: SELECT md5("${column}" || ${salt}) AS id FROM range(3) WHERE range::TEXT <> ${salt}
            product: hashed.csv
        """
    )
    project.run("--report=run.json", env={"SALT": SECRET})
    assert "*******" in project.read("run.json") and "hunter2" not in project.read("run.json")
    error = project.error("run", "--param=column=nope", env={"SALT": SECRET})
    assert "*******" in error and "hunter2" not in error
