from sceneparts.cli import main

main()
