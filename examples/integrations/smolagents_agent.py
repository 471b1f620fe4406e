"""A smolagents agent that uses the tools of a toolbox."""

from pathlib import Path

from smolagents import OpenAIModel, ToolCallingAgent

from tooltriage import Toolbox
from tooltriage.integrations.smolagents import toolbox_tools

tools = toolbox_tools(Toolbox(Path(__file__).parents[1] / "toolboxes/math"))
agent = ToolCallingAgent(tools, OpenAIModel("gpt-4.1"), verbosity_level=-1)
print(agent.run("What is the least common multiple of 12 and 18?"))
