# The proofs for SAW; docs/engines/saw.md lists what SAW_FLAGS takes.
.PHONY: saw saw-bitcode saw-scripts

saw: saw-bitcode
	$(BIN)/python proofs/saw/run.py $(BUILD)/saw $(SAW_FLAGS)

saw-bitcode: setup
	@rm -rf $(BUILD)/saw
	$(BIN)/python proofs/saw/generate.py $(BUILD)/saw

saw-scripts: setup
	$(BIN)/python proofs/saw/generate.py
